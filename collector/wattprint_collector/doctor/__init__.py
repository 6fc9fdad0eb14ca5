"""What a machine can measure, and whether its sensors give believable readings."""
