"""What a study found: its tables, wording, files, figures and page."""
