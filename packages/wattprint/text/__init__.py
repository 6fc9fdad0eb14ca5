"""Energy and carbon results written as lines of text for people."""
