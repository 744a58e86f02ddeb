"""The classes of model that applicants may assume, and the reference models."""
