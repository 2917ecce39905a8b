//! The VR classroom.
