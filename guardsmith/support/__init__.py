"""Plumbing: storage, the cache, the console, pages, downloads and YAML."""
