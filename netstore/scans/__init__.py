"""Logs that are larger than memory: read block by block, and reduced to summaries that can be merged."""

from netstore.scans.merging import Block, grouped
from netstore.scans.scan import Log, Scan, mapped, network_or_scan, scanned, summarise

__all__ = ["Block", "Log", "Scan", "grouped", "mapped", "network_or_scan", "scanned", "summarise"]
