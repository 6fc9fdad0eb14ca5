"""The collector: it measures workloads, or imports measurements, and signs them as a bundle."""
