"""Amazon Mechanical Turk, which has closed. Everything that has its shape stays in here."""
