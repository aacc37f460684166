"""Has a clinical prediction model decayed, which data is to blame, and what should we do?"""
