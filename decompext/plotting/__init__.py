"""Pictures. Figures are made without pyplot, so no window or global state is involved."""
