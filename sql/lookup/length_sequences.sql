-- The training sequences that the align method searches.
SELECT symbols, bonds, mean_x, mean_y, mean_z FROM length_sequences WHERE clustered OR NOT $clustered_only;
