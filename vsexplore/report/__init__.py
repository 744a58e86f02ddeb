"""Text, figures, pages and files, all made from a record and its tables. It measures nothing."""
