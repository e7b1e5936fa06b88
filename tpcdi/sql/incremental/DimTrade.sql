MERGE INTO DimTrade AS t
USING KeyedTrades AS c ON t.TradeID = c.TradeID
WHEN MATCHED THEN UPDATE SET
    SK_CloseDateID = coalesce(c.SK_CloseDateID, t.SK_CloseDateID),
    SK_CloseTimeID = coalesce(c.SK_CloseTimeID, t.SK_CloseTimeID),
    (Status, Type, CashFlag, Quantity, BidPrice) = (c.Status, c.Type, c.CashFlag, c.Quantity, c.BidPrice),
    (ExecutedBy, TradePrice, Fee, Commission, Tax) = (c.ExecutedBy, c.TradePrice, c.Fee, c.Commission, c.Tax),
    BatchID = $batch
WHEN NOT MATCHED AND found(c.SK_CreateDateID, 'DimTrade', 'the update of T_ID', c.TradeID) > 0 THEN INSERT *;
