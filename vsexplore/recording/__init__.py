"""From a study to a record of what ran, with its tables. The last measurements are made here."""
