"""Reading cloud bills: FOCUS, AWS's CUR in both versions, and Azure's export."""
