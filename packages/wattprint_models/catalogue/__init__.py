"""Facts about hardware: CPU names, generations, power ratings and server sizes."""
