"""Who is who among the authors of an export."""
