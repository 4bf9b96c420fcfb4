"""Turns the invoices in an inbox into ledger rows."""
