-- One pattern's modes at each setting, with their shares of its bonds.
SELECT remote, twist, list({
    'mode': mode, 'occurrences': pattern_modes.occurrences,
    'share': round(pattern_modes.occurrences / c.occurrences, 4),
    'centre_x': pattern_modes.centre_x, 'centre_y': pattern_modes.centre_y,
    'centre_z': pattern_modes.centre_z, 'm': pattern_modes.m
} ORDER BY mode) AS modes
FROM (FROM modes WHERE pattern = whole_pattern($pattern)) pattern_modes
JOIN pattern_clusters($pattern) c USING (remote, twist)
GROUP BY remote, twist;
