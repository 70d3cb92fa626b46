"""What a report says now: the model's findings with a reviewer's changes, as repairs at towers."""
