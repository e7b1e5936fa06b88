"""The compliance tests of DB-API 2.0."""

import dbapi20

import tpcdi


class TestCompliance(dbapi20.DatabaseAPI20Test):
    driver = tpcdi

    def test_nextset(self):
        """The suite leaves it to the driver. It is optional, and a call has one result."""
        assert not hasattr(self._connect().cursor(), "nextset")

    def test_setoutputsize(self):
        """The suite leaves it to the driver."""
        cursor = self._connect().cursor()
        cursor.setoutputsize(2)
        assert cursor.execute("SELECT 'not cut'").fetchall() == [("not cut",)]

    def test_non_idempotent_close(self):
        """The suite calls its own test disputed. As in sqlite3, closing twice is harmless, and any use is an error."""
        con = self._connect()
        con.close()
        con.close()
        self.assertRaises(tpcdi.InterfaceError, con.cursor)
