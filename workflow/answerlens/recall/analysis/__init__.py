"""From measurements to tables, figures and claims."""
