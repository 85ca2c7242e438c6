"""The study of Cutuli, Miao and Zhu, redone with exact verdicts."""
