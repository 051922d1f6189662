"""The search for CALC's reading and its lost parameters, inside Caltech-101's development set.

rounds.py is the search, and readings.py has its candidates. trials.py measures one, and log.py keeps the results.
"""
