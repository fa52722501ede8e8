"""Running trials, and ranking what they show."""
