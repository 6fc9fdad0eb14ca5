"""Grid services, asked only when a user names one."""
