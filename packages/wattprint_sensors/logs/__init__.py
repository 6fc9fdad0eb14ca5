"""Readers for measurements that other tools have saved."""
