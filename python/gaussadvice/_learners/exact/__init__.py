"""The procedure for independent rows from the ideal model, proved at any n."""
