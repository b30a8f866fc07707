"""The methods behind `netstore.forecast`."""
