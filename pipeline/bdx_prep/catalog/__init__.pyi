from .datafile import recording_hash as recording_hash
