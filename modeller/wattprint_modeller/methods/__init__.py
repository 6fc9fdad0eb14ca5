"""The fitting methods other than the default: the thesis regression and K nearest neighbours."""
