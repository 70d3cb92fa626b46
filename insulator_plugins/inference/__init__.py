"""A photo and a model in, a result out. Nothing here knows of a report. Start at `photo.inspect_photo`."""
