//! Real servers and stand-ins for the tests and the demo.
