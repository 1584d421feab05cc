"""What a researcher looks at before trusting the data: doubtful raters and contested items."""
