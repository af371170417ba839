-- The table packed_modes: the modes of the patterns with several clusters. The mode of any other pattern repeats its
-- row of `clusters`, from which views.sql restores it.
FROM modes SEMI JOIN (FROM modes WHERE mode = 2) USING (pattern, remote, twist)
ORDER BY pattern, remote, twist, mode
