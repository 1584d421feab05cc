"""What every panel page is made with: forms, lists, charts, downloads and headers."""
