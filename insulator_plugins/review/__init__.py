"""`insulator review`: a person corrects a report, and the corrections become training data."""
