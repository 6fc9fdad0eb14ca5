"""The reader for logs of watts over time, and their integration to joules."""
