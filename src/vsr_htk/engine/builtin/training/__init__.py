"""Embedded Baum-Welch re-estimation."""
