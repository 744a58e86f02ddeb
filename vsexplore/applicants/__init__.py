"""What a refused applicant can report, and gaming played out."""
