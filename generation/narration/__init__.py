"""Evolutionary story narration (Wang, Bui, Petraki and Abbass, IEEE Access, 2018)."""
