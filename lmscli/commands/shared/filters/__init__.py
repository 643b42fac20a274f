"""Reading signals, and solving and reporting an FIR filter."""
