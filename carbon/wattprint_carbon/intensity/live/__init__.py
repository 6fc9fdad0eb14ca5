"""Clients for the web services that publish a grid's current carbon intensity."""
