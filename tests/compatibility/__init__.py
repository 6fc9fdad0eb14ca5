"""The checks that a program or a file made for one release works in every later one."""
