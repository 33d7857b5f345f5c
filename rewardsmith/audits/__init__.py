"""What an audit gives the user: its matches, summary, report, self-test and judge."""
