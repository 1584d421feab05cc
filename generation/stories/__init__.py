"""Story generation with Aristotelian rescoring (Goldfarb-Tarrant et al., 2020). No Django here."""
