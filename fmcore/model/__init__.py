"""A trained model as plain arrays and records, and its file format. No torch is needed here."""
