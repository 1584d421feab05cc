"""What a study costs, and the ledger of what was paid. Money is integer cents with a currency."""
