"""What stands in a scene: strings, their hardware and towers."""
