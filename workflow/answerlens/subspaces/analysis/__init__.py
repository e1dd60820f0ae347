"""From cosines to tables, figures and claims."""
