//! What an eavesdropper learns from the actions, and the report that says so.
