"""Peers: the guards that others made, each prompted and read as its maker intends."""
