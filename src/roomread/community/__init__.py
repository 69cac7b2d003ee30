"""Sharing on the Hub: publishing, submissions and the leaderboard."""
