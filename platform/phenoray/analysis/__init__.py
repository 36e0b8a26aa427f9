"""What fitted models reveal."""
